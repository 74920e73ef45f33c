from benchmarks.humaneval.study import main

main()
