from opseval.cli import main

main()
