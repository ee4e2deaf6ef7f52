"""What `make_obs_ph` returns."""

from baselines_repro.common.tf_inputs import BatchInput, ObservationInput, PlaceholderTfInput, TfInput, Uint8Input

__all__ = ["BatchInput", "ObservationInput", "PlaceholderTfInput", "TfInput", "Uint8Input"]
