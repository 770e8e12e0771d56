"""The path from a switch's file to a verified fix, with every test and a stock chip's buffer."""
from cli.test_config_against import PatchTest, needs_leaf


class WholePath(PatchTest):
    @needs_leaf
    def test_the_imported_profile_needs_no_change(self):
        self.follow_whole_path()
