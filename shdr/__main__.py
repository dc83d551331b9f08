from shdr.cli import main

raise SystemExit(main())
