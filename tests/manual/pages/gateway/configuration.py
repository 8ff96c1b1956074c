ELSEWHERE = ("agent_reach/test_manual.py", "yaml")
