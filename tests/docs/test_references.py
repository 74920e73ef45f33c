import pkgutil
import re
import shlex

import click

from squadlab.cli import main
from tests.docs.pages import blocks, each_page, tokens


def inline(page, kind):
    return [child for token in tokens(page) for child in token.children or () if child.type == kind]


def anchors(page):
    found = tokens(page)
    titles = (found[n + 1].content for n, one in enumerate(found) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_links_lead_somewhere(page):
    for link in inline(page, "link_open"):
        path, _, anchor = link.attrs["href"].partition("#")
        if "://" not in path:
            target = page.parent / path if path else page
            assert target.exists()
            assert not anchor or anchor in anchors(target)


@each_page
def test_python_names_in_the_text_exist(page):
    for code in inline(page, "code_inline"):
        if name := re.match(r"(?:sl|squadlab)(\.(?!json\b)[\w.]+)", code.content):
            pkgutil.resolve_name(f"squadlab{name[1]}")


@each_page
def test_commands_and_their_options_exist(page):
    scripts = "".join(block.content for block in blocks(page) if block.info == "sh")
    lines = scripts.replace("\\\n", "").replace(" && ", "\n").splitlines()
    for line in lines + [code.content for code in inline(page, "code_inline")]:
        if line.startswith("squadlab ") and "<" not in line:
            command = main
            for word in shlex.split(line, comments=True)[1:]:
                if word.startswith("-"):
                    options = command.get_params(click.Context(command))
                    assert any(word in o.opts + o.secondary_opts for o in options), line
                elif isinstance(command, click.Group) and word != "...":
                    command = command.commands[word]
