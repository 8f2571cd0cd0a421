"""Each intent's outcome: how rows end in a run, set against how they end in clean runs. No I/O."""
