"""The one engine: a run from its start to its recording, the clean runs, and the scheduler."""
