"""One program per peer, run by the peers' interpreter: each takes a Job and leaves a Trace."""
