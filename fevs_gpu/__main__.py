"""``python -m fevs_gpu``."""

from fevs_gpu.cli import main

raise SystemExit(main())
