from kugiri.cli import main

main()
