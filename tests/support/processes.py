import psutil

from tests.support.driver import until


async def pid_in(file):
    return int(await until(lambda: file.exists() and file.read_text().strip()))


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
