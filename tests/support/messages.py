"""Judging what Octant tells the user about a bad input, and about a bug of its own."""

import re


def assert_sentence(message):
    assert re.fullmatch(r".+; .+\.", message) and message.isprintable(), message
    assert not re.search(r"[A-Z][a-z]+Error|Traceback|a bug|memory", message), message


def broken(kind):
    def fail(*_, **__):
        raise kind("Python's own words")

    return fail


def assert_our_bug(message, bugs, kind):
    assert "bug in Octant" in message and not re.search("damaged|own words|[a-z]Error", message)
    assert [record.exc_info[0] for record in bugs] == [kind]
    assert "in fail" in bugs.pop().exc_text
