from id3gen.cli.main import main

main()
