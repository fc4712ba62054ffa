"""Where `panewatch-worker` is."""


def worker_executable(panewatch: str) -> str:
    """It is installed beside `panewatch`."""
    return f"{panewatch}-worker"
