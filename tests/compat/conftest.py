import sys

# Those tests import the old names, so they run only in the child that test_launcher.py starts.
collect_ignore = [] if "baselines_repro.legacy" in sys.modules else ["launched"]
