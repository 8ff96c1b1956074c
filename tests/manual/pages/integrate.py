ELSEWHERE = ("deploy/test_gateways.py", "sh")
