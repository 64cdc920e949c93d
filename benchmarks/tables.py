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
