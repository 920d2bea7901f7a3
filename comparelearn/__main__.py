from comparelearn.cli import main

main()
