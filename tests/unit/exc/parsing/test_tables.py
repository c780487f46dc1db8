import pytest

from zino_common.errors import ZinoError
from zino_exc.parsing.program import parse

BANK = "Date;Text;Amount\n02.01.2026;Rent;-500,00\n03.01.2026;Pay;2.000,00\n"
PAIRS = "Date;Amount\n02.01.2026;-500,00\n03.01.2026;2.000,00\n"


def read(table):
    found, note = parse("csv", table.encode())
    return "\n".join(passage.text for passage in found).split("\n"), note


@pytest.mark.parametrize(
    ("preamble", "table"),
    [
        ("Account;DE123\nOwner;Ann\n", BANK),
        ("Account;DE123;\nBalance;1,00;\n;;\n", BANK),
        ("Account;DE123;EUR\nFrom;01.01.2026;ok\n", BANK),
        ("Account;Owner;Balance\nDE123;Ann;1,00\n\n", BANK),
        ("Dear customer, this is a statement\n" + "It goes on.\n" * 30, BANK),
        ("".join(f"Key {n};{n}\n" for n in range(30)), BANK),
        ("Account;DE123\nOwner;Ann\n\n", PAIRS),
        ("Account:;DE123\nOwner:;Ann\n", PAIRS),
        ("Balance;1,00\nFrom;01.01.2026\n", PAIRS),
        ("Owner;Ann\nTeam;North\n", "name;city;role\nBob;Bonn;cook\nCy;Ulm;host\n"),
        ("# One, two, three.\n# Four, five, six.\n", "name,city,role\nBob,Bonn,cook\n"),
    ],
)
def test_the_header_is_found_below_a_preamble_which_is_kept(preamble, table):
    (alone, _), (lines, note) = read(table), read(preamble + table)
    assert lines[-len(alone) :] == alone and not note
    assert alone[0].startswith(("Date: 02.01.2026; ", "name: Bob; "))
    assert lines[0].startswith(preamble[:5])


@pytest.mark.parametrize(
    ("table", "last"),
    [
        ("land,2024,2025\nPeru,33,34\n", "land: Peru; 2024: 33; 2025: 34"),
        ("Rates,all,lands\n\nland,2024,2025\nPeru,33,34\n", "land: Peru; 2024: 33; 2025: 34"),
        ("guest\nAnn\nBob\n", "guest: Bob"),
        ("How to use this\nFill it in.\nSend it back.\n", "Send it back."),
        (",sum\ntea,5\nrum,7\n", "rum; sum: 7"),
        (",a,b\n0,1,2\n1,3,4\n", "1; a: 3; b: 4"),
        ("name,age\nAnn,n/a\nBob,33\n", "name: Bob; age: 33"),
        ("name,age\nAnn,3\nCy,unknown\nBob,33\n", "name: Bob; age: 33"),
        ("name,age\n\nAnn,3\n\nCy,unknown\n\nBob,33\n", "name: Bob; age: 33"),
        ("name,age\nAnn,3\n\nCy,unknown\nBob,33\nCy,4\n", "name: Cy; age: 4"),
        ("n,a,b\nx,1,2\ny,ill,ill\nz,3,4\nv,ill,5\nw,6,7\n", "n: w; a: 6; b: 7"),
        ("a,b,c,d,e\n1,,,,\n2,,,,x\n", "a: 2; e: x"),
        (
            "shop,Q1,,Q2,\n,in,out,in,out\nA,1,2,3,4\n",
            "shop: A; Q1 in: 1; Q1 out: 2; Q2 in: 3; Q2 out: 4",
        ),
        ("a,b\n1,2\n3,4\n\nCosts\nitem,price,tax\ntea,5,1\n", "item: tea; price: 5; tax: 1"),
    ],
)
def test_values_stand_beside_the_right_names(table, last):
    lines, note = read(table)
    assert (lines[-1], note) == (last, "")


def test_tables_below_one_another_have_their_own_headers():
    lines, note = read("a,b,n\nx,y,1\nx,y,2\nx,y,3\n\nitem,price\n" + "tea,5\n" * 9)
    assert (lines[0], lines[-1], note) == ("a: x; b: y; n: 1", "item: tea; price: 5", "")


@pytest.mark.parametrize(
    ("table", "last", "said"),
    [
        ("Account;DE123\nOwner;Ann\n" + PAIRS, "Date: 03.01.2026; Amount: 2.000,00", "row 3 was"),
        ("key,value\nhost,web\nmode,fast\nport,80\ntries,3\n", "key: tries; value: 3", "row 1 was"),
        ("time,heat\ns,K\n1,280\n2,281\n", "time: 2; heat: 281", "row 1 was"),
        ("Owner,Ann\n\nname,city\nBob,Bonn\n", "Owner: Bob; Ann: Bonn", "row 1 was"),
        ("name,age\nAnn,3,x\nBob,4,y\n", "name: Bob; age: 4; y", "row 1 was"),
        (
            "Owner,Ann\nname,city,role\nBob,Ulm,cook\n",
            "name: Bob; city: Ulm; role: cook",
            "row 2 was",
        ),
        ("Ann,33,1.5\nBob,41,2.5\n", "Bob; 41; 2.5", "no row was"),
    ],
)
def test_a_doubt_about_the_header_is_said_and_no_row_is_lost(table, last, said):
    lines, note = read(table)
    assert (lines[-1], note) == (last, f"unsure of the header: {said} taken for it")
    assert len(lines) == len(table.split())


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ('a,b\n1,"open\n2,x\n3,y\n', 2),
        ('a,b\n"two\nlines","open\n2,"x"\n', 3),
        ('sep=;\r\na;b\r\n\r\n1;"say "hi" now"\r\n', 4),
        ('a\tb\n1\tx\n2\t"open\n3\ty\n', 3),
        ('a;b;c\n1;"open;2,5\n' + "2;x;3,5\n" * 9, 2),
        ('```csv\na,b\n1,"open\n```\n', 3),
    ],
)
def test_broken_quoting_is_refused_with_its_line(table, line):
    with pytest.raises(ZinoError, match=f"quoting is broken at line {line}:"):
        read(table)


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ('a,b\n5" nail, "x ""y""\nz" \n', 'a: 5" nail; b: x "y" z'),
        ('a\tb\n"Big" Al\tx', "a: Big Al; b: x"),
    ],
)
def test_quotes_that_leave_no_doubt_are_read(table, row):
    assert read(table) == ([row], "")


@pytest.mark.parametrize(
    "table", ['a,b,n\nx,"open,1\ny,z,2\nTV,32",3\n', 'a\tb\tn\nx\t"\t1\ny\t"\t2\n']
)
def test_rows_between_two_stray_quotes_are_named(table):
    assert "a cell in row 2 seems to hold rows" in read(table)[1]
