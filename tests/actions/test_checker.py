import pytest

from baselines_repro.stable_api.common.env_checker import check_env
from tests.actions.tasks import DoorsByKey, DoorsByMethod, OldDoors


@pytest.mark.parametrize("env", [DoorsByKey((4, 6)), DoorsByKey(start=3), DoorsByMethod((4, 6)), OldDoors()])
def test_check_env_takes_only_legal_actions_and_finds_a_mask_with_none(env):
    check_env(env)  # These tasks fail on an illegal action.
    with pytest.raises(AssertionError, match="allows no action"):
        check_env(DoorsByMethod((1,)))
