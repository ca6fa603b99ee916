from compileloop_lsp.cli.main import main

main()
