from indoubt.cli import main

main()
