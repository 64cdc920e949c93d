"""Files as people save them: the clean table's fit, or a message that names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import random
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from helpers import betas, fit, least_squares, listings, write

import linreg
from linreg import LinregError

ROWS = "10,90\n20,80\n30,70\n45,55\n50,50\n70,30\n"  # price = 100 - km


def is_the_line(training, rows=6):
    assert betas(training.model) == pytest.approx([100, -1])
    return training.model.rows_used == rows


def losses(training):
    return {" ".join(why).strip(): loss.lines for (_, why), loss in training.account.losses.items()}


def saved_somehow(cars, choose):
    """The table in a random dialect, with random furniture around and inside it."""
    sep, end = choose([",", ";", "\t", "|"]), choose(["\n", "\r\n", "\r"])
    mark = choose(".,")
    group = choose(["", " ", "\u00a0", "'", {".": ",", ",": "."}[mark]])
    money = choose(["{}", "${}", "{} €", "EUR {}"])

    def number(value):
        return f"{value:,.2f}".translate({ord(","): group, ord("."): mark})

    order = choose([[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0], [4, 0, 5, 2, 1, 3]])
    header = ["km", "fuel", "age", "make", "price", "id"]
    rows = [header]
    for i, car in enumerate(cars.itertuples()):
        note = choose(["x", f"a{sep}b", 'say "hi"', "two\nlines", 'end"\n', "", "\r\n"]) + str(i)
        fuel = choose([car.fuel] * 5 + [car.fuel.upper(), f" {car.fuel} "])
        cells = [number(car.km), fuel, number(car.age), car.make, money.format(number(car.price))]
        rows.append([*cells, note])
        rows += choose([[]] * 20 + [[[""] * 6], [header]])
    if choose([True, False]):
        rows.append([number(cars.km.sum()), "", "", "Total", number(cars.price.sum()), ""])
    text, trailing = io.StringIO(), choose([[], [""]])
    text.write(choose(["", f"Cars, March 2024{end}{end}", f"# made up{end}", f"sep={sep}{end}"]))
    quoting = choose([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for row in rows:
        line = io.StringIO()
        csv.writer(line, delimiter=sep, quoting=quoting).writerow(
            [row[i] for i in order] + trailing
        )
        text.write(line.getvalue().removesuffix("\r\n") + end)
    text.write(choose(["", end, f"{end}Source: made up"]))
    data = text.getvalue().encode(choose(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return choose([bytes, bytes, gzip.compress])(data)


@pytest.mark.parametrize("seed", range(120))
def test_random_tables_in_random_dialects_and_block_sizes(seed, block_size):
    choose = random.Random(seed).choice
    cars = listings(choose([30, 60, 200]), seed)
    block_size(choose([400, 900, 3000, 10**6]))
    model = fit(saved_somehow(cars, choose), jobs=choose([1, 3])).model
    assert model.rows_used == len(cars)
    assert len(model.thetas) == 7
    cars["fuel"] = cars.fuel.replace(
        {level.lower().replace("diesel", "Diesel").replace("petrol", "Petrol"): level
         for column in model.features for level in column.levels or []}
    )  # fmt: skip
    assert betas(model) == pytest.approx(least_squares(cars, model), rel=1e-8)


@pytest.mark.parametrize(
    "text",
    [
        "Report,\nMade:,2024-01-02\nRows,6\n,\nkm,price\n" + ROWS,
        "distance,cost\nkm,EUR\n" + ROWS,
        "km,price\n[km],[$]\n" + ROWS,
        "# km,price\n" + ROWS,
        "# a, b\n" * 300 + "km,price\n" + ROWS,
        "```csv\nkm,price\n" + ROWS + "```\n",
        '"distance\n(km)",price\n' + ROWS,
        "Cars\n" + ROWS,
        ROWS,
        "km,price\n" + ROWS.replace("80\n", "80,,\n").replace("55\n", "55, \n"),
        "km,price,,\n" + ROWS.replace("80\n", "80,,\n"),
        "km,price\r\r\n" + ROWS.replace("\n", "\r\r\n") + "\x1a",
        "km price\n" + ROWS.replace(",", " "),
        "  km   price\n" + "".join(f"  {row.replace(',', '     ')} \n" for row in ROWS.split()),
        "|km|price|\n|---|---|\n" + "".join(f"|{row.replace(',', '|')}|\n" for row in ROWS.split()),
        '"km","price"\n' + "".join(f'"{i}",{row}\n' for i, row in enumerate(ROWS.split(), 1)),
        "km, id, price\n" + ROWS.replace(",", ', "a, b", '),
        "km,id,price\n" + ROWS.replace(",", ',17" rims,'),
        "km,price\n" + ROWS + "225,375\n",
        "km,price\n" + ROWS + "225,375\n37.5,62.5\n",
        ",,price,km\n" + "".join(f",,{r[3:]},{r[:2]}\n" for r in ROWS.split()),
        "x,y,,,\n" + ROWS.replace("\n", ",,,\n").replace("90,,,", "90,,slope,-1"),
        "time,speed\ns,m/s\n" + ROWS,
        "x,y\nabsent,absent\n" + ROWS,
        "2022 Sales,2023 Sales\n" + ROWS,
        "2019,2020\n" + ROWS,
        "km price\n" + ROWS.replace(",", ",0 ").replace("\n", ",0\n"),
        '"km" "price"\n' + "".join(f'"car {r}" {r[:2]} {r[3:]}\n' for r in ROWS.split()),
        "km,price\n" + ROWS + "Total,375\nAverage,62.5\n",
    ],
)
def test_layouts(text):
    assert is_the_line(fit(text))


def test_a_header_of_years_is_a_header():
    rows = "".join(f"{i},{i * i % 7},{i + 3}\n" for i in range(1, 9))
    assert fit("2021,2022,2023\n" + rows).model.target == "2023"


@pytest.mark.parametrize("size", [40, 10**6])
def test_lines_are_counted_as_an_editor_does(size, block_size):
    block_size(size)
    text = 'Title\n\nid,km,price\n"a\nb",10,90\n\nc,?,1\nd,1,2,3\n"e\r\n\r\nf",20,80\ng,5\nh,7,\n'
    training = fit(text + "".join(f"z,{row}\n" for row in ROWS.split()))
    assert is_the_line(training, rows=8)
    assert losses(training) == {
        "km is not a number": [7],
        "too many fields": [8],
        "too few fields": [12],
        "price is empty": [13],
    }


def test_a_split_number_is_not_hidden_by_trailing_separators():
    training = fit("km,price,\n" + ROWS.replace("\n", ",\n") + "1,000,5\n")
    assert is_the_line(training)
    assert losses(training) == {"too many fields": [8]}


@pytest.mark.parametrize(
    ("head", "foot"),
    [
        ("Total,225,375\n", ""),
        ("", "Total,225,375\nCount,6,6\n"),
        ("", "Total,200,400\n"),
        ("", "Mean,37.5,62.5\nSD,21.85,21.85\n"),
        ("", "Class average,38,62\n"),
        ("", "Min,10,30\nMax,70,90\n"),
        ("", ",225,375\n,37.5,62.5\n"),
    ],
)
def test_rows_of_statistics(head, foot):
    rows = "".join(f"car {i},{row}\n" for i, row in enumerate(ROWS.split()))
    assert is_the_line(fit(f"name,km,price\n{head}{rows}{foot}"))


def test_rows_that_only_look_like_statistics_stay():
    assert fit("x,y\n0,0\n1,21\n2,39\n2,41\n5,101\n").model.rows_used == 5
    assert fit("name,x,y\nAl,1,5\nBo,9,20\nCy,2,7\nMax,4,9\n").model.rows_used == 4
    pick = random.Random(0)
    for _ in range(60):
        rows = (
            f"{pick.choice(['Good', 'Average', 'Total'])},{pick.randint(0, 1)},"
            f"{pick.randint(30, 120)},{pick.randint(90, 400)}\n"
            for _ in range(10)
        )
        assert fit("kind,garage,area,price\n" + "".join(rows)).model.rows_used == 10


@pytest.mark.parametrize("foot", ["Total,{},{}", ",{},{}"])
def test_a_total_of_many_blocks(foot, block_size):
    block_size(4000)
    text = "id,km,price\n" + "".join(f"a,{row}\n" for row in ROWS.split()) * 400
    assert is_the_line(fit(text + foot.format(225 * 400, 375 * 400)), rows=2400)


def test_subtotals_go_but_a_brand_called_total_stays():
    groups = "A,10,90\nA,20,80\nA Total,30,170\nB,30,70\nB,45,55\nB,50,50\nB Total,125,175\n"
    assert is_the_line(fit(f"shop,km,price\n{groups}Grand total,155,345\n", features="km"), 5)
    for name in ("Total", "Average"):
        brands = "".join(f"{[name, 'BP'][i % 2 == 0]},{r}\n" for i, r in enumerate(ROWS.split()))
        assert is_the_line(fit("brand,km,price\n" + brands, features="km"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("km;price\n240.000;3.650\n139.800;3.800\n", r"line 2: km has '240.000'.*decimal="),
        ("km,price\n240.000,1\n950,2\n", "decimal="),
        ("km,price\n" + '"45,000",1\n"12,500",2\n' * 2 + '"4,50",3\n', "decimal="),
        ("km,price\n1,20,50\n2,30,50\n5,10,00\n", "line 1 has 2 fields but the rows have 3"),
        ('km,n,price\n1,a,2\n2,"b,3\n3,c,5\n4,d,6\n', "line 3: a quote"),
        ('km,n,price\n1,a,2\n2,"b,3\n3,c,5\n4,"d,6\n5,e,7\n', "line 3: a quote"),
        ('km,n,price\n1,a,2\n2,"b,3\n3,c,5\n4,17",6\n5,e,7\n', "line 3: a quote"),
        ("km,price\n" + ROWS + "price,km\n1,99\n", "line 8: the columns change their order"),
        ("x,y\n" + ROWS + "\na,b\n100,1\n200,2\n", "line 9: a second table"),
        (
            "k,x,y\nE,3,30\na,1,12\nb,2,18\nW,9,80\nc,4,41\nd,5,39\nGrand Total,12,110\n",
            "subtotals",
        ),
        ("rooms,price\n1,800k\n2,950k\n3,1.2m\n4,1.5m\n5,1.9m\n", "ending in 'm'"),
        ("km,price\n9,95000\n8,85000\n3,1.2L\n4,1.5L\n2,2.5L\n", "ending in 'l'"),
        ("T (K),p\n273 K,1\n283 K,2\n293 K,4\n", "'273 K', whose letter would multiply it"),
        ("km,KM ,price\n1,2,3\n2,3,5\n", "2 columns named km"),
        ("km,price\n1,2\n2,4\n3,\n4,\n5,\n", "3 of 5 rows.*\n.*price is empty"),
        ("a,b,c\n1,2,x\n2,4,y\n", "with target=: a, b"),
        ("km,price\n1,5\n2,5\n", "price is 5 in every row"),
        ("km,price\n1,5\n", "only one usable row"),
        ("km,price\n", "no rows"),
        ("\n \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "not a table"),
        ("km,n,price\n1,a\0,2\n2,b,5\n", "not a table"),
        ('{"km": 1, "price": 2}', "not a table"),
        (gzip.compress(("km,price\n" + ROWS).encode(), mtime=0)[:-12], "cannot read t.csv"),
        (b"PK\x03\x04 and no more", "cannot read t.csv"),
        (b"PAR1 and no more", "cannot read t.csv"),
    ],
)
def test_refusals_name_their_cause(text, message):
    with pytest.raises(LinregError, match=message):
        fit(text)


def test_the_decimal_mark():
    text = "km;price\n1.000;99.000\n2.000;98.000\n5.500;94.500\n"
    assert fit(text, decimal=",").model.theta0 == pytest.approx(100_000)
    assert fit(text, decimal=".").model.theta0 == pytest.approx(100)
    assert fit(text + "0.500;99.5\n").model.theta0 == pytest.approx(100)
    with_commas = fit(text.replace(";", ","))
    assert with_commas.model.theta0 == pytest.approx(100)
    assert "'1.000', read as decimals" in with_commas.account.notes[0]


@pytest.mark.parametrize(
    "surprise",
    [
        "7,5;a;3;1", "7.5;a;3;1", "1.234;a;3;1", ";a;3;1", "7;new;3;1", "7;Škoda;3;1", "ask;a;3;1",
        "7 mi;a;3;1", "0x1F;a;3;1", "7;a;3;inf", "7;a;4;1", "7;;3;1", "7;a;;1", '7;"a\nb";3;1',
    ],
)  # fmt: skip
def test_a_late_surprise_counts_as_an_early_one(surprise, block_size):
    block_size(500)
    rows = [f"{i};{'ab'[i % 2]};3;{i * i % 17}.5\n" for i in range(400)]

    def outcome(place):
        try:
            text = "".join(["x;kind;fixed;y\n", *rows[:place], surprise + "\n", *rows[place:]])
            model = fit(text).model
        except LinregError as error:
            return str(error).partition(":")[2]
        return {"rows": model.rows_used, "theta0": model.theta0, **model.thetas}

    assert outcome(390) == pytest.approx(outcome(4))


@pytest.mark.parametrize(
    ("early", "late", "skipped"),
    [
        ("", "{}", None),
        ("ask", "{}", None),
        ("{}", "", "empty or unreadable"),
        ("same", "text {}", "free text"),
        ("{}", "text {}", "free text"),
    ],
)
def test_columns_are_judged_by_the_whole_file(early, late, skipped, block_size):
    block_size(400)
    rows = (f"{i},{(early if i < 100 else late).format(i**3 % 997)},{i % 13}\n" for i in range(900))
    training = fit("x,other,y\n" + "".join(rows))
    assert list(training.model.thetas) == (["x"] if skipped else ["x", "other"])
    assert training.model.rows_used == (900 if skipped else 800)
    assert not skipped or skipped in training.skipped["other"]


def test_a_target_that_starts_blank(block_size):
    block_size(100)
    assert is_the_line(fit("km,price\n" + "5,\n" * 200 + ROWS * 50), rows=300)


def test_a_late_windows_accent_is_named_by_line():
    data = b"km,id,price\n" + b"10,aaaaaaaaaaaaaaaa,90\n20,b,80\n" * 70_000 + b"30,\xe9,70\n"
    with pytest.raises(LinregError, match=r"line 140002.*encoding='cp1252'"):
        fit(data)
    assert is_the_line(fit(data, encoding="cp1252"), rows=140_001)


def test_the_choice_of_columns():
    cars = listings().rename(columns={"price": "SalePrice ($)"})
    cars = cars.assign(
        carId=range(120), paid=range(120), sold="2024-01-02", end_date=range(45000, 45120)
    )
    cars = cars.assign(text=[f"car {i}" for i in range(120)], rare=[1, 2, None] * 40)
    training = fit(cars.to_csv(), exclude="AGE")
    assert training.model.target == "SalePrice ($)"
    assert [column.name for column in training.model.features] == ["km", "fuel", "make", "paid"]
    assert training.skipped == {
        "(column 1)": "no name",
        "age": "excluded",
        "carId": "an id",
        "sold": "dates",
        "end_date": "dates",
        "text": "free text: 120 values in 120 rows",
        "rare": "33% empty or unreadable",
    }
    assert list(linreg.train("t.csv", features=["carid", "rare"]).model.thetas) == ["carId", "rare"]


def test_categories():
    text = "zip,area,y\n10,eu,1\n10, EU,3\n10,EU ,2\n020,NA,5\n020,NA,7\n020,,9\n"
    assert fit(text, features="area").model.thetas == {"area=NA": pytest.approx(4)}
    assert fit(text, features="zip", categorical="zip").model.thetas == {
        "zip=10": pytest.approx(-5)
    }


def zipped(data):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cars.csv", data)
    return file.getvalue()


@pytest.mark.parametrize(
    "pack",
    [gzip.compress, bz2.compress, lzma.compress, zipped, lambda d: pa.compress(d, "zstd", True)],
)
def test_compression_is_found_from_the_bytes(pack):
    assert is_the_line(fit(pack(("km,price\n" + ROWS).encode())))


def test_files_of_every_kind_make_one_table(block_size):
    block_size(500)
    cars = listings(160)
    cars[:40].to_csv("a.csv", index=False)
    cars[40:80].iloc[:, ::-1].rename(columns=str.upper).to_csv("b.csv", sep=";", decimal=",")
    cars[80:120].astype({"make": "category"}).assign(tags=[[1]] * 40).to_parquet("c.parquet")
    cars[120:].to_excel("d.xlsx", index=False)
    training = linreg.train(["a.csv", "b.csv", "c.parquet", "d.xlsx"])
    assert betas(training.model) == pytest.approx(least_squares(cars, training.model))
    assert training.skipped["tags"] == "not in a.csv"
    with pytest.raises(LinregError, match=r"e\.csv has no column 'price'"):
        linreg.train(["a.csv", write("km,cost\n1,2\n", "e.csv")])


def test_a_workbook_keeps_its_row_numbers_and_its_numbers():
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me"
    sheet = book.create_sheet("Cars")
    rows = [("km", "price"), (1.125, 98.875), (2, "98"), (3, "#DIV/0!"), (5.375, 94.625), (9, 91)]
    for i, row in enumerate(rows, start=4):
        sheet.cell(i, 3, row[0]), sheet.cell(i, 4, row[1])
    sheet["E5"] = "a note"
    book.save("b.xlsx")
    for options in ({}, {"sheet": "cars"}, {"sheet": "2", "decimal": ","}):
        training = linreg.train("b.xlsx", **options)
        assert is_the_line(training, rows=4)
        assert losses(training) == {"price is not a number": [7]}
    with pytest.raises(LinregError, match="no sheet 'Vans'; it has Sheet, Cars"):
        linreg.train("b.xlsx", sheet="Vans")


def test_a_dataframe_is_read_by_the_same_rules():
    frame = pd.DataFrame({"km": ["10 km", 20, None, "40", 50], "price": [90, 80, 1, 60, 50]})
    assert is_the_line(linreg.train(frame), rows=4)
