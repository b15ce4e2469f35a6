from reviewrec.cli import main

main()
