from kugiri_builder.cli import main

main()
