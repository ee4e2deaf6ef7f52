import ast

from run_scripts import public_names


def test_the_list_is_that_of_the_code():
    """A line may be added or gain an optional argument. To lose a line or an argument breaks somebody's program."""
    assert public_names.lines() == public_names.LIST.read_text().splitlines()


def test_every_module_says_whether_it_is_public():
    def is_only_a_folder(tree):
        return len(tree.body) <= 1

    undecided = [
        name
        for name, tree in public_names.modules()
        if not (
            public_names.is_public(tree) or is_only_a_folder(tree) or ast.get_docstring(tree).startswith("Internal")
        )
    ]
    assert undecided == []
