"""OpenAI's chat API, through which a chat front end reaches the agents."""
