from delivery.forges.gitlab.hunks import hunk_at

DIFF = "@@ -1,2 +1,2 @@\n a\n-b\n+B\n@@ -20,2 +20,3 @@ def f():\n t\n+new\n u\n"


def test_a_hunk_ends_at_the_commented_line_on_either_side():
    assert hunk_at(DIFF, old_line=None, new_line=21) == "@@ -20,2 +20,3 @@ def f():\n t\n+new"
    assert hunk_at(DIFF, old_line=2, new_line=None) == "@@ -1,2 +1,2 @@\n a\n-b"
    assert hunk_at(DIFF, old_line=10, new_line=10) == ""
