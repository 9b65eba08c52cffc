"""The parts of `bench.accuracy`: the sets, and the peers that npattn is measured against."""
