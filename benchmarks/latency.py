"""A full result against mne-lsl's bare epoch: python -m benchmarks.latency [TRIALS]"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.rig import NAME, Amplifier, write_model
from benchmarks.sessions import WARM_UP_TRIALS, Measured, measure_live, process, stream_to
from realtime.lsl.loopback import confine_to_loopback


def measure_peer(trials: int) -> Measured:
    amplifier = Amplifier()
    with process("-m", "benchmarks.mne_lsl_reader", NAME, stdout=subprocess.PIPE) as reader:
        cpu_share, memory_mb = stream_to(reader.pid, amplifier, trials)
        reader.terminate()
        arrivals_s = np.array(reader.communicate()[0].split(), float)
    if len(arrivals_s) != trials:
        raise RuntimeError(f"mne-lsl gave {len(arrivals_s)} epochs for {trials} trials.")
    return Measured(1000 * (arrivals_s - amplifier.completed_s)[WARM_UP_TRIALS:], cpu_share, memory_mb, trials)


def main(trials: int) -> None:
    confine_to_loopback("benchmark")
    with tempfile.TemporaryDirectory() as scratch:
        ours = measure_live(*write_model(Path(scratch), 200), Amplifier(), trials)
    print(f"bicap live, full result: {ours}", flush=True)
    peer = measure_peer(trials)
    print(f"mne-lsl, bare epoch:     {peer}")
    print("Ratio: p50 {:.2f}, p99 {:.2f}".format(*ours.percentiles_ms / peer.percentiles_ms))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 660)
