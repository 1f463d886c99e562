"""An agent on LangGraph, which streams. After a provider's error, it resumes from its last checkpoint."""

import time

import job
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

tools = [job.submit_request, job.record_decision]
model = ChatOpenAI(model="gpt-5-mini", streaming=True, stream_usage=True, timeout=5).bind_tools(tools)


def ask_model(state: MessagesState) -> dict:
    reply = model.invoke(state["messages"])
    if reply.invalid_tool_calls or reply.response_metadata.get("finish_reason") == "length":
        raise ValueError("The reply is not whole.")
    return {"messages": [reply]}


graph = StateGraph(MessagesState)
graph.add_node("model", ask_model)
graph.add_node("tools", ToolNode(tools))
graph.add_edge(START, "model")
graph.add_conditional_edges("model", tools_condition)
graph.add_edge("tools", "model")
agent = graph.compile(checkpointer=InMemorySaver())

start: dict | None = {"messages": [("user", job.INSTRUCTIONS)]}
for _ in range(20):
    try:
        agent.invoke(start, {"configurable": {"thread_id": "job"}})
        break
    except Exception as error:
        print(f"Resuming after {type(error).__name__}.")
        start = None  # which means: go on from the checkpoint
        time.sleep(0.5)
else:
    raise SystemExit(1)
