ELSEWHERE = ("agent_reach/test_manual.py", "python js json")
