"""A scrolling table of users' data."""

from typing import Any

import streamlit as st
from pandas import DataFrame

from advisor.services.spreadsheets import guarded


def show_grid(columns: DataFrame | dict[str, list[str]], **options: Any) -> None:
    """Streamlit offers any table as a CSV file, with each cell as it is shown."""
    table = DataFrame(columns, copy=True)
    for name in table.select_dtypes(["object", "string"]):
        changed = {
            text: safe for text in table[name].dropna().unique() if text and (safe := guarded(text)) != text
        }
        table[name] = table[name].replace(changed)
    st.dataframe(table, hide_index=True, **options)
