from wristline.cli.main import main

raise SystemExit(main())
