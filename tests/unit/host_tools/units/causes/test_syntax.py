from zino_host_tools.units.causes import syntax


def test_a_site_that_is_named_like_a_copy_is_not_removed(case_of):
    site = "server { listen 80 default_server; }\n"
    case = case_of(files=dict.fromkeys(("000-default", "shop", "shop.bak"), site))
    guesses = syntax.guesses(case, case.config_lines()[0], "a duplicate default server")
    removed = [step["path"] for each in guesses for step in each.steps if step["do"] == "remove"]
    assert [path.rpartition("/")[2] for path in removed] == ["shop.bak"]
