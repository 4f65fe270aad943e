from kimisearch._cli import main

main()
