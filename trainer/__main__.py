import sys

from trainer.apps.cli.main import main

sys.exit(main())
