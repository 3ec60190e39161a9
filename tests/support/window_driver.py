"""Runs in Windows' Python, and works a dialog as a user would. Each line in is a request, and each line out JSON."""

import ctypes
import json
import sys
from ctypes import wintypes

user = ctypes.WinDLL("user32")
user.GetClipboardData.restype = ctypes.c_void_p
GET_TEXT, CLICK, UNICODE_TEXT = 0xD, 0xF5, 13


def visible(list_them, *parent):
    found = []
    note = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)(lambda each, _: found.append(each) or 1)
    list_them(*parent, note, 0)
    return list(filter(user.IsWindowVisible, found))


def class_of(window):
    text = ctypes.create_unicode_buffer(99)
    user.GetClassNameW(window, text, 99)
    return text.value


def text_of(window):
    text = ctypes.create_unicode_buffer(9999)
    user.SendMessageTimeoutW(window, GET_TEXT, 9999, text, 0, 5000, None)
    return text.value


def look():
    for dialog in (window for window in visible(user.EnumWindows) if class_of(window) == "#32770"):
        parts = [(part, class_of(part), text_of(part)) for part in visible(user.EnumChildWindows, dialog)]
        buttons = {text.split("\n")[0].replace("&", ""): part for part, kind, text in parts if kind == "Button"}
        texts = [text_of(dialog), *(text for _, _, text in parts if text)]
        return {"id": dialog, "text": "\n".join(texts), "buttons": buttons}
    return {"id": 0, "text": "", "buttons": {}}


def press(button):
    return user.PostMessageW(button, CLICK, 0, 0)


def paste():
    user.OpenClipboard(None)
    text = ctypes.wstring_at(user.GetClipboardData(UNICODE_TEXT))
    user.CloseClipboard()
    return text


for line in sys.stdin:
    name, *arguments = json.loads(line)
    print(json.dumps(globals()[name](*arguments)), flush=True)
