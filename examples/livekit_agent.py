"""A LiveKit agent, with floorcast taking the turns.

pip install '.[livekit]'
LIVEKIT_URL=... LIVEKIT_API_KEY=... LIVEKIT_API_SECRET=... python examples/livekit_agent.py console
"""

from livekit.agents import Agent, AgentServer, JobContext, cli

from floorcast.integrations.livekit import FloorcastTurns

server = AgentServer()


@server.rtc_session()
async def answer(job: JobContext) -> None:
    turns = FloorcastTurns()
    turns.on("words_left_out", print)
    session = turns.session(
        stt="deepgram/nova-3", llm="openai/gpt-4.1-mini", tts="cartesia/sonic-3"
    )
    await session.start(Agent(instructions="You are on the phone. Be brief."), room=job.room)


if __name__ == "__main__":
    cli.run_app(server)
