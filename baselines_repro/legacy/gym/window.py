"""Showing pictures on the screen, if there is one."""

from typing import Any

import numpy as np

from baselines_repro.core.envs.video import has_screen
from baselines_repro.core.errors import import_extra


def import_pygame() -> Any:
    return import_extra("pygame", "video", "Drawing a task")


class SimpleImageViewer:
    """A window for RGB arrays, scaled down to `maxwidth`. It opens with the first, and stays shut once closed."""

    def __init__(self, maxwidth: int | None = None) -> None:
        self.maxwidth = maxwidth
        self.window: Any = None
        self.isopen = True

    def imshow(self, arr: np.ndarray) -> None:
        if not (self.isopen and has_screen()):
            return
        pygame = import_pygame()
        picture = pygame.surfarray.make_surface(np.swapaxes(arr, 0, 1))
        if self.maxwidth and picture.get_width() > self.maxwidth:
            picture = pygame.transform.scale_by(picture, self.maxwidth / picture.get_width())
        pygame.display.init()
        if self.window is None or pygame.display.get_surface() is None or self.window.size != picture.size:
            self.window = pygame.display.set_mode(picture.size)
        self.window.blit(picture, (0, 0))
        pygame.display.flip()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        if self.window is not None:
            import_pygame().display.quit()
        self.window, self.isopen = None, False
