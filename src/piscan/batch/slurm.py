"""A Dask cluster of SLURM jobs that lasts as long as the batch."""

import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue.slurm import SLURMCluster, SLURMJob
from distributed import Client, Security
from distributed.utils import get_ip_interface

from piscan.batch.cluster import run_on
from piscan.batch.engines import Engine
from piscan.errors import PiscanError, UsageError
from piscan.pipeline.settings import MIB, Settings
from piscan.resources import memory_budget

DEFAULT_THREADS, DEFAULT_MEMORY = 4, "4G"
LOOPBACK = "127.0.0.1:0"  # Dask always opens a port for HTTP, which TLS does not guard
KILL_AFTER_TERM = "exec timeout --foreground --kill-after=3 0"  # a worker can hang on SIGTERM


class WorkerJob(SLURMJob):
    def __init__(self, *args: Any, security: Any, **options: Any) -> None:
        """dask-jobqueue writes the key's path into a shell script as it is."""
        super().__init__(*args, security=_security(shlex.quote(security.tls_ca_file)), **options)


@contextmanager
def slurm_engine(
    jobs: int, sbatch_options: list[str], interface: str | None, settings: Settings, logs: Path
) -> Iterator[Engine]:
    """A scheduler runs whatever it is sent, so this one takes only a key made for this run."""
    if not shutil.which("sbatch"):
        raise PiscanError("sbatch was not found; --slurm needs a machine that can submit jobs")
    threads = settings.threads or DEFAULT_THREADS
    megabytes = memory_budget(settings.memory or DEFAULT_MEMORY) // MIB
    host = _address(interface)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.scheduler.http.routes": []}))
        cluster = SLURMCluster(
            job_cls=WorkerJob,  # type: ignore[arg-type]
            job_name="piscan",
            cores=1,  # one task at a time, which has all of the job's CPUs
            processes=1,
            job_cpu=threads,
            memory=f"{megabytes}MiB",
            job_mem=f"{megabytes}M",
            job_directives_skip=["-t "],  # the partition's time limit, not Dask's half hour
            job_extra_directives=[shlex.join([f"--chdir={logs}", *sbatch_options])],
            python=f"{KILL_AFTER_TERM} {shlex.quote(sys.executable)}",
            nanny=False,
            interface="",  # Dask's configuration may name one, which would clash with --host
            worker_extra_args=_worker_arguments(host),
            scheduler_options={"host": host, "dashboard": False, "dashboard_address": LOOPBACK},
            security=stack.enter_context(_new_key(logs)),
            silence_logs="critical",
        )
        stack.enter_context(cluster)
        _slurm("sbatch", "--test-only", script=cluster.job_script())
        client = stack.enter_context(Client(cluster))
        cluster.adapt(minimum=1, maximum=jobs, target_duration="1ms")  # a job for each waiting task
        yield partial(run_on, client, threads, None, _Watch(cluster, client, host, logs))


class _Watch:
    """Dask replaces a worker that is lost, but would wait for ever for one that never came."""

    def __init__(self, cluster: SLURMCluster, client: Client, host: str, logs: Path) -> None:
        self.cluster, self.client, self.host, self.logs = cluster, client, host, logs
        self.strikes = 0

    def __call__(self) -> None:
        ours = {job.job_id for job in list(self.cluster.workers.values())}
        try:
            is_alive = self.client.nthreads() or ours & {*_slurm("squeue", "--me", "-ho%i").split()}
        except PiscanError:  # a busy controller
            return
        self.strikes = 0 if is_alive else self.strikes + 1
        if self.strikes == 4:
            raise PiscanError(
                f"the SLURM jobs ended without doing the work; see their logs in {self.logs}, "
                f"and use --interface if the nodes cannot reach {self.host}"
            )


@contextmanager
def _new_key(folder: Path) -> Iterator[Security]:
    """In a file that the nodes see and only this user can read."""
    folder.mkdir(exist_ok=True)
    for key in folder.glob("*.pem"):  # a killed run's
        key.unlink()
    made = Security.temporary()
    with tempfile.NamedTemporaryFile("w", suffix=".pem", dir=folder) as file:
        print(made.tls_worker_key, made.tls_worker_cert, file=file, sep="", flush=True)
        yield _security(file.name)


def _security(pem: str) -> Security:
    roles = ("client", "scheduler", "worker")
    files = {f"tls_{role}_{part}": pem for role in roles for part in ("key", "cert")}
    return Security(require_encryption=True, tls_ca_file=pem, **files)


def _address(interface: str | None) -> str:
    """One address, where Dask would listen on all."""
    try:
        if interface:
            return get_ip_interface(interface)
        return socket.gethostbyname(socket.gethostname())
    except (OSError, ValueError) as error:
        raise UsageError(f"give --interface a network that the nodes share ({error})") from error


def _worker_arguments(host: str) -> list[str]:
    """As shell words. A worker too listens on one address: the one that leads to the scheduler."""
    program = f"from distributed.utils import get_ip; print(get_ip({host!r}))"
    own_address = f'"$({shlex.join([sys.executable, "-c", program])})"'
    return ["--host", own_address, "--no-dashboard", "--dashboard-address", LOOPBACK]


def _slurm(*command: str, script: str = "") -> str:
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    if done.returncode:
        raise PiscanError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
