"""Reads a JSON list of SQL scripts, and prints a line of JSON for each: its last statement's rows, or its error."""

import json
import sys

import duckdb

# All that is used is built in, so nothing may be fetched.
database = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})

for script in json.load(sys.stdin):
    try:
        result = database.execute(script)
        names = [column[0] for column in result.description]
        answer = {"rows": [dict(zip(names, row)) for row in result.fetchall()]}
    except duckdb.Error as error:
        answer = {"error": str(error)}
    print(json.dumps(answer, default=lambda time: time.isoformat() + "Z"))
