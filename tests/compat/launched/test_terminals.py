import os
import termios
import tty
from pathlib import Path

import pytest


def test_setting_up_a_terminal_that_is_not_there_is_harmless_but_libraries_are_told():
    with Path(os.devnull).open() as keyboard:
        settings = termios.tcgetattr(keyboard.fileno())
        settings[3] &= ~termios.ECHO
        assert termios.tcsetattr(keyboard, termios.TCSANOW, settings) is None
        with pytest.raises(termios.error):
            tty.setraw(keyboard)
