"""The clean tree: a private clone that holds exactly the files to be tested. `store.open_clean_tree` is the way in."""
