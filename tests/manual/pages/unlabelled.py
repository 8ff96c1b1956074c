ELSEWHERE = ("serving/console/test_unlabelled_logs.py", "sh yaml json")
