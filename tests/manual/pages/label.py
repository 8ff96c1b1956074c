ELSEWHERE = ("training/label/test_label.py", "sh json")
