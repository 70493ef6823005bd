from kernelasr.cli import main

main()
