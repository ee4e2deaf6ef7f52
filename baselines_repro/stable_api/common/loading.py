"""Internal: a `load` that belongs to the class, though scripts call it on an object and expect that to change."""

import functools
import warnings
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    loader = classmethod
else:

    class loader(classmethod):
        """A class method that warns when it is called on an instance."""

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            load = super().__get__(instance, owner)
            if instance is None:
                return load

            @functools.wraps(load)
            def load_with_warning(*args: Any, **kwargs: Any) -> Any:
                name = type(instance).__name__
                message = (
                    f"load returns a new {name}, and leaves this one as it was. Use what {name}.load(...) returns."
                )
                warnings.warn(message, stacklevel=2)
                return load(*args, **kwargs)

            return load_with_warning
