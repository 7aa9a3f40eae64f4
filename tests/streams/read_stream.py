"""Prints a stream with the stock client. Takes URL, token, live mode or `none`, and last word."""

import sys

from durable_streams import stream

url, token, mode, last_word = sys.argv[1:]
headers = {"Authorization": f"Bearer {token}"}
with stream(url, offset="-1", live=mode != "none" and mode, headers=headers) as answer:
    seen = ""
    for text in answer.iter_text():
        print(text, end="", flush=True)
        seen += text
        # This client does not know that a stream can be closed.
        if seen.endswith(last_word):
            break
