"""Make the benchmark's tables: `python tables.py PATH SCALE`. All are made up, from one seed."""

import gzip
import sys
from pathlib import Path

import numpy as np
import polars as pl

random = np.random.default_rng(2027)


def cars(rows: int) -> pl.DataFrame:
    km = random.integers(1_000, 300_000, rows)
    price = 12_000 - 0.021 * km + random.normal(0, 700, rows)
    return pl.DataFrame({"km": km, "price": price.round(2)})


def features(rows: int, count: int) -> pl.DataFrame:
    X = (random.normal(size=(rows, count)) + 0.3 * random.normal(size=(rows, 1))).round(4)
    price = X @ np.append(2, random.normal(size=count - 1)) + random.normal(size=rows)
    return pl.DataFrame(X, [f"x{i}" for i in range(count)]).with_columns(price=price.round(4))


def listings(rows: int) -> pl.DataFrame:
    table = cars(rows).with_columns(age=random.integers(0, 20, rows))
    for name, count in (("make", 40), ("town", 206), ("fuel", 4)):
        codes = random.integers(0, count, rows)
        table = table.with_columns(
            pl.Series(name, [f"{name} {i}" for i in range(count)]).gather(codes),
            price=(pl.col("price") + random.normal(0, 300, count)[codes]).round(2),
        )
    return table


def with_units(rows: int) -> pl.DataFrame:
    km, price = (column.to_list() for column in cars(rows))
    return pl.DataFrame({"km": [f"{k:,} mi." for k in km], "price": [f"${p:,.0f}" for p in price]})


def many_categories(rows: int) -> pl.DataFrame:
    table, price = {}, random.normal(0, 50, rows)
    for name in "abcdefghij":
        codes = random.integers(0, 240, rows)
        table[name] = pl.Series([f"{name}{i}" for i in range(240)]).gather(codes)
        price += random.normal(0, 30, 240)[codes]
    return pl.DataFrame(table | {"price": (5000 + price).round(2)})


def adverts(rows: int) -> pl.DataFrame:
    """Names of four words, a town, a date, and a price that multiplies their effects."""
    km, age, day = (random.integers(0, top, rows) for top in (300_000, 20, 1500))
    log, words = 10 - km / 4e5 - 0.4 * np.sqrt(age) + day / 9000 + random.normal(0, 0.12, rows), {}
    for kind, count in (("make", 40), ("model", 300), ("trim", 25), ("v", 12), ("town", 800)):
        codes = (count * random.random(rows) ** 2).astype(int)
        words[kind] = pl.Series([f"{kind}{i}" for i in range(count)]).gather(codes)
        log += random.normal(0, 0.15, count)[codes]
    town, listed = words.pop("town"), np.datetime64("2021-01-01") + day
    name = pl.DataFrame(words).select(pl.concat_str(pl.all(), separator=" ")).to_series()
    columns = {"name": name, "town": town, "km": km, "age": age, "listed": listed}
    return pl.DataFrame(columns | {"price": np.exp(log).round()})


def with_blanks(table: pl.DataFrame) -> pl.DataFrame:
    """A tenth of each feature's cells are emptied, so every pattern of blanks occurs."""
    for name in table.columns[:-1]:
        emptied = np.flatnonzero(random.random(len(table)) < 0.1)
        table = table.with_columns(table[name].clone().scatter(emptied, None))
    return table


def visits(rows: int) -> pl.DataFrame:
    """Ten for each patient."""
    patient = np.arange(rows) // 10
    age, level = random.normal(50, 10, (2, patient[-1] + 1)).round()[:, patient]
    dose = random.normal(size=rows).round(3)
    pressure = (age / 2 + level + 3 * dose + random.normal(size=rows)).round(1)
    return pl.DataFrame({"patient": patient, "age": age, "dose": dose, "pressure": pressure})


def hourly(rows: int) -> pl.DataFrame:
    hour = np.arange(rows)
    rush = (hour % 24 == 8) & (hour // 24 % 7 < 5)
    load = 500 + 200 * rush + 80 * np.sin(hour / 1395) + random.normal(0, 20, rows)
    time = np.datetime64("2015-01-05", "ms") + hour.astype("m8[h]")
    return pl.DataFrame({"time": time, "load": load.round()})


def shops(count: int, dates: np.ndarray) -> pl.DataFrame:
    """Each shop's sales on these dates, with a level, a trend and a yearly season of its own."""
    years = (dates - dates[0]).astype(float)[:, None] / 365.25
    season = 0.25 * np.cos(2 * np.pi * years + random.uniform(0, 2 * np.pi, count))
    logs = random.normal(5, 0.8, count) + years * random.normal(0, 0.08, count) + season
    sales = np.exp(logs + random.normal(0, 0.1, logs.shape)).round()
    names = np.tile([f"Shop {i}" for i in range(count)], len(dates))
    return pl.DataFrame({"date": dates.repeat(count), "shop": names, "sales": sales.ravel()})


def with_words(rows: int, share: float) -> pl.DataFrame:
    """Cars with a third column, in which this share of the cells are words that all differ."""
    words = random.integers(97, 123, (rows, 9), np.uint8).view("S9").ravel().astype(str)
    power = np.where(random.random(rows) < share, words, random.integers(50, 400, rows).astype(str))
    return cars(rows).insert_column(1, pl.Series("power", power))


def make(path: Path, scale: float) -> None:
    million = int(1_000_000 * scale)
    match path.name.removeprefix("draft-"):
        case "24.csv":
            cars(24).write_csv(path)
        case "1M.csv" | "10M.csv" | "100M.csv" as name:
            with path.open("wb") as file:
                for part in range(int(name.removesuffix("M.csv"))):
                    cars(million).write_csv(file, include_header=not part)
        case "wide.csv":
            features(million, 50).write_csv(path)
        case "1000-columns.csv":
            features(max(2000, million // 20), 1000).write_csv(path)
        case "categories.csv":
            listings(2 * million).write_csv(path)
        case "units.csv":
            with_units(2 * million).rename({"km": "mileage"}).write_csv(path)
        case "240-categories.csv":
            many_categories(million // 10).write_csv(path)
        case "adverts.csv":
            adverts(million).write_csv(path)
        case "blanks.csv":
            with_blanks(adverts(million)).write_csv(path)
        case "visits.csv":
            visits(million).write_csv(path)
        case "hourly.csv":
            hourly(million // 10).write_csv(path)
        case "150-series.csv":
            shops(150, np.arange("2014-01", "2025-01", dtype="M8[M]").astype("M8[D]")).write_csv(
                path
            )
        case "1000-series.csv":
            shops(million // 1000, np.arange("2022", "2025", dtype="M8[D]")).write_csv(path)
        case "words.csv" | "no-words.csv" as name:
            with_words(2 * million, 0.2 * (name == "words.csv")).write_csv(path)
        case "files":
            path.mkdir()
            for i in range(2000):
                cars(10).write_csv(path / f"{i:04}.csv")
        case "quoted.csv":
            cars(10 * million).write_csv(path, quote_style="always")
        case "10M.csv.gz":
            path.write_bytes(gzip.compress(cars(10 * million).write_csv().encode(), 1))
        case "10M.parquet":
            cars(10 * million).write_parquet(path)
        case "200k.xlsx":
            cars(million // 5).to_pandas().to_excel(path, index=False)


if __name__ == "__main__":
    make(Path(sys.argv[1]), float(sys.argv[2]))
