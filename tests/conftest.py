from support.corpus import corpus_run  # noqa: F401
