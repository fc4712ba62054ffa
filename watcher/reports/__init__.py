"""Reports, manifests and side effects."""
