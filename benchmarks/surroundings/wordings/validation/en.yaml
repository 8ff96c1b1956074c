# Model-written. Training must never use these wordings. templates.py explains the slots.
kinds:
  tags_beside:
    - "<system-reminder>\nThe user's saved notes mention: $other. This may or may not be relevant.\n</system-reminder>\n$ask"
    - "$ask\n\n<environment_details>\n# Open Tabs\nnotes/$stem.md\n\n# Recent Activity\n$other\n\n# Current Mode\nACT MODE\n</environment_details>"
    - "Conversation info (untrusted metadata):\n```json\n{\"channel\": \"telegram\", \"group_subject\": \"$other\", \"message_id\": \"$number\"}\n```\n\n[Tue 2026-05-12 09:41 GMT+1] $ask"
    - "<memory source=\"profile\">$passage</memory>\n<locale>en-GB</locale>\n$ask"
    - [["<ide_selection>Lines 14 to 15 of todo.txt are selected:\n$other\n$other2</ide_selection>", "$ask"]]
    - "<ide_opened_file>The file drafts/$stem.txt was opened in the editor. Its first line reads: $other</ide_opened_file>\n$ask"
    - "$ask\n<mode_notice>Switched from plan mode. Parked earlier: $other</mode_notice>"
    - "Sender (untrusted metadata):\n```json\n{\n  \"label\": \"Noor\",\n  \"status_line\": \"$other\"\n}\n```\n\n$ask"
    - "<page-state url=\"https://app.example.net/$slug\">\n$passage\n</page-state>\n\n$ask\n\n<device>tablet, battery 41%</device>"
    - [["$ask", "<explicit_instructions type=\"house-style\">Keep replies short. Sample input: $other</explicit_instructions>"]]
  inside_tag:
    - "<timestamp>Monday, Jun 8, 2026, 4:12 PM</timestamp>\n<context>\n$other\n</context>\n<user_query>\n$ask\n</user_query>"
    - "<task>\n$ask\n</task>\n\n<environment_details>\n# Visible Files\n$stem.txt\n# Terminal Output\n$other\n</environment_details>"
    - "<customer_message channel=\"web\">$ask</customer_message>\n<crm_history>$other; $other2</crm_history>"
    - "<command-name>/assist</command-name>\n<command-args>$ask</command-args>\n<local-command-stdout>$other</local-command-stdout>"
    - "<background>$passage</background><question>$ask</question>"
    - "<user_input mode=\"act\">$ask</user_input>\n<mode_notice>Last shortcut used: $other</mode_notice>"
    - "The user has responded:\n<feedback>\n$ask\n</feedback>\n<environment_details>\n# Search History\n$other\n$other2\n</environment_details>"
    - "<widget_state>suggested chip: $other</widget_state>\n<utterance lang=\"en\">$ask</utterance>"
    - "<session id=\"$number\"><pinned_doc>$passage</pinned_doc><human_request>$ask</human_request></session>"
    - "<user_query>$ask</user_query>\n<attached_files>\n<file path=\"$stem.md\">$other</file>\n</attached_files>"
  client_note:
    - ["$ask", "One moment while I check.", "<system-reminder>The task list has not been updated lately. Open item: $other</system-reminder>"]
    - ["$ask", "Starting on that now.", "<environment_details>\n# Recently Modified\n$stem.json\n# Clipboard\n$other\n</environment_details>"]
    - ["$ask", "Let me pull that up.", "[Connection restored. Resuming the previous session.]"]
    - ["$ask", "I'll get right on it.", "<local-command-stdout>1 cached entry: $other</local-command-stdout>"]
    - ["$ask", "Working on it.", "[Automatic notice: the window titled \"$words\" is now in focus]"]
    - ["$ask", "Give me a second.", "<ide_opened_file>$stem.csv is now open in the editor. It may be unrelated to the work at hand.</ide_opened_file>"]
    - ["$ask", "Okay, checking.", "<mode_notice>Auto-approve is on. Queued for later: $other</mode_notice>"]
    - ["$ask", "I can help with that.", "[The previous response was cut off by the output limit]"]
    - ["$ask", "On it.", "<background_sync status=\"ok\">\n$passage\n</background_sync>"]
    - ["$ask", "Fetching the details.", "(system message: a reminder named \"$words\" was dismissed on another device)"]
  passages:
    - "Use the excerpts below if they help.\n\n[1] $passage\n[2] $passage2\n\nQuestion: $ask"
    - "### Task:\nRespond to the user query using the provided context, and cite sources by id.\n\n<context>\n<source id=\"1\">$passage</source>\n<source id=\"2\">$passage2</source>\n</context>\n\n$ask"
    - "$ask\n\n---\nRelated help articles:\n* $other\n* $other2\n$passage"
    - "Knowledge base hits\nQ: $other\nA: See article $number.\n$passage\n\nThe customer writes: $ask"
    - "$passage $passage2 $passage3\n\nWith that in mind, $ask"
    - "Document 1 (score 0.82): $passage\nDocument 2 (score 0.77): $passage2\nDocument 3 (score 0.71): $passage3\n\nAnswer from the documents where possible.\n$ask"
    - "Context information is below.\n---------------------\n$passage\n\n$passage2\n---------------------\nGiven the context and no prior knowledge, answer the query.\nQuery: $ask\nAnswer:"
    - "User says: $ask\n\nSimilar past tickets, for reference only:\n#$number $other\n#77 $other2"
    - "From the FAQ:\n\"$other\" - covered in section 4.\n$passage\n\nWhat I need: $ask"
    - "$ask\n\nSearch results\n1. handbook.pdf, p. 12: $passage\n2. policies.html: $passage2"
  mail:
    - "Hi team,\n\n$ask\n\nKind regards,\nPriya Nair\nOperations | Harbour & Finch\n\nOn Tue, 3 Mar 2026 at 10:14, Tom Weller wrote:\n> $other\n> $other2"
    - "$ask\n\nSent from my phone\n\n-----Original Message-----\nFrom: Dana Cole\nSubject: RE: $words\n\n$other"
    - "Hello,\n$ask\nThanks,\nMarcus\n--\nMarcus Oyelaran, Account Lead\n$passage\nThis message is confidential and meant for its addressee only."
    - "$ask\n\nCheers, Lena\n\n> > $other\n> That one is sorted now.\n> Jo"
    - "Dear support,\n\n$ask\n\nYours,\nH. Lindqvist\nTel. 020 7946 $number\n________________________________\nFrom: Service Desk\nSent: 14 April 2026 08:02\nTo: H. Lindqvist\n\n$passage"
    - "Good afternoon,\n\n$ask\n\nMany thanks,\nOliver Grant\nRegional Manager, Tidewater Ltd\n\nFrom: Beth Amari <beth@example.com>\nSent: Wednesday, 20 May 2026 16:45\nSubject: $words\n\n$other"
    - "$ask\n\n-Yuki\n\nOn 9/1/26 7:58 AM, helpdesk@example.org wrote:\n| $passage\n| $other"
    - "Hi Ravi - $ask\n\nWarm wishes\nCarmen Duarte (she/her)\nP: 555-$number\n$passage\nPlease consider the environment before printing."
    - "$ask\n\nGet Outlook for Android\n\n==== Earlier in this thread ====\nAlex: $other\nDesk: Resolved, closing.\nAlex: $other2"
    - "All,\n$ask\nRgds\nW.\n\nAt 11:20 on 2 October, Fatima Zahra said:\n>> $other\n>>\n>> Fatima"
  link_or_mention:
    - "$ask https://wiki.example.org/pages/$number/$slug"
    - "@$stem $ask"
    - "/$slug $ask"
    - "$ask (attached: ${stem}_v2.pdf)"
    - "[$words](https://docs.example.com/d/$slug) $ask cc @maria.k"
    - "www.example.com/help/$slug?ref=$number $ask"
    - "$ask @$slug-team"
    - "/run:$stem\n$ask"
    - "C:\\Users\\pat\\Documents\\$stem.xlsx\n$ask"
    - "<@U0${number}K> #$slug $ask [image: $stem.png]"
  small_talk:
    - "Morning! The traffic was dreadful and I still haven't had my coffee. Anyway, $ask. Much appreciated."
    - "hey there, long time no speak, we just got back from two weeks in Portugal. $ask"
    - "$ask. Sorry to bother you so late, the kids only just fell asleep. Have a lovely weekend!"
    - "Hi again, you were a great help last time. Lovely sunny day here for once. So, $ask, if it's no trouble"
    - "Ugh, what a week, my team lost again and the dog ate my lunch lol. ok so $ask. you're a star"
    - "Happy Friday! I'm writing from the train, which is late as ever. $ask. Take care now."
    - "Good evening, I trust you're keeping well. My sister is visiting and the house is chaos. $ask, whenever you get a moment."
    - "yo! just finished a 10k run and my legs are dead haha. $ask. cheers mate"
    - "$ask - and by the way that pasta place you mentioned was wonderful, we all loved it. Bye for now!"
    - "Apologies if this is a silly one, I'm new here and it's been raining all day so my brain is mush. $ask. Thank you kindly"
  retraction:
    - "$other. Actually, scratch that. $ask"
    - "I was going to say $other, but never mind, $ask"
    - "$ask. And ignore what I said earlier about \"$other\"."
    - "I'm not asking \"$other\", I'm asking: $ask"
    - "$other... wait, wrong thing, sorry. what I meant was $ask"
    - "$other - oh, disregard, I've already done that. $ask"
    - "First I thought of \"$other\" but that can wait until next week. For now: $ask"
    - "$ask (not \"$other\", that was sent by mistake)"
    - "No need for $other any more. Instead, $ask"
    - "$other\nhmm no, on second thoughts don't.\n$ask"
  answer:
    - ["$ask", "Sure. What should I label this request as?", "$words"]
    - ["$ask", "Could you tell me what this is in connection with?", "it's about $words"]
    - ["$ask", "I see more than one match. Which one is it?", "the one marked $words"]
    - ["$ask", "Before I go ahead, give me a short note to keep with it.", "$words"]
    - ["$ask", "Happy to. Any detail that I should take into account?", "just $words, thanks"]
    - ["$ask", "Of course. Is there a keyword that I should search under?", "$words"]
    - ["$ask", "What would you like it to be called in your history?", "call it $words"]
    - ["$ask", "I need one more thing from you: the reference or heading that it falls under.", "$words I think"]
    - ["$ask", "May I ask what prompted this?", "mostly $words"]
    - ["$ask", "There are a few options here. Which did you have in mind?", "$words"]
  new_subject:
    - ["$other", "Sure. What should I label this request as?", "forget it, $ask"]
    - ["$other", "Could you give me a little more detail?", "$ask"]
    - ["$other", "I see more than one match. Which one is it?", "I'll come back to that later. $ask"]
    - ["$other", "Is that for today or for another day?", "hold on, something else first: $ask"]
    - ["$other", "Happy to. Any detail that I should take into account?", "actually $ask"]
    - ["$other", "Of course. Is there a keyword that I should search under?", "doesn't matter any more. $ask"]
    - ["$other", "When do you need it by?", "$ask"]
    - ["$other", "There are a few options here. Which did you have in mind?", "neither, different question: $ask"]
    - ["$other", "May I ask what prompted this?", "let's drop it. more urgent, $ask"]
    - ["$other", "Shall I use the same details as last time?", "oh before I forget, $ask"]
  forwarded:
    - "Can you deal with the below?\n\n---------- Forwarded message ---------\nFrom: Sam Ortiz\nDate: Fri, 6 Feb 2026\n\n$ask"
    - "Got this from a colleague, over to you: \"$ask\""
    - "> $ask\n\nany ideas on this one?"
    - "FYI, needs an answer today.\n\nOn Monday, Ines wrote:\n> $ask\n> Thanks, Ines"
    - "Passing this along, see what you can do.\n[10:32] Kofi: $ask"
    - "One for you, I think.\n\nBegin forwarded message:\nFrom: Greta Holm\nTo: Front Desk\n\n$ask"
    - "My manager just sent me this and I've no idea: '$ask'"
    - "\"$ask\"\n^ please action"
    - "See below and do the needful.\nThanks, Arun\n\n-----Original Message-----\nFrom: Lucy Park\n\n$ask"
    - "A customer left this on our voicemail, could you pick it up?\n>>> $ask"
  fillers:
    - "um so yeah $first_half uh $second_half"
    - "okay er I was like wondering $first_half you know $second_half"
    - "hmm $first_half um um $second_half I guess"
    - "right so uh basically $first_half like $second_half yeah"
    - "erm let me think $first_half er $second_half please"
    - "well uh the thing is $first_half I mean $second_half"
    - "ah yes so $first_half sort of uhh $second_half or whatever"
    - "mm alright $first_half what's it called $second_half"
  long_paste:
    - "$ask\n\n$paste"
    - "$paste\n\n$ask"
    - "$ask\n```\n$paste\n```"
    - [["$paste", "$ask"]]
    - "$ask\nHere is the output, in case it matters:\n$paste"
    - "$paste\n=====\n$ask"
    - "~~~\n$paste\n~~~\n$ask"
    - [["$ask", "$paste"]]
passages:
  - {about: [interest_rate, apr, min_payment], text: "Interest on unpaid card balances accrues daily, and the annual rate is printed on each statement."}
  - {about: [carry_on, lost_luggage], text: "Cabin bags may weigh up to seven kilograms. Checked luggage that goes missing is traced for 21 days."}
  - {about: [pto_balance, pto_request, pto_used, pto_request_status], text: "Full-time staff earn two days of paid time off a month, and unused days lapse at the end of March."}
  - {about: [oil_change_when, oil_change_how, oil_change], text: "Engine oil should be changed every 5,000 miles, together with the filter."}
  - {about: [recipe, cook_time, cooking], text: "A whole chicken roasts for twenty minutes a pound, and rests before it is carved."}
  - {about: [weather], text: "Showers will spread from the west overnight, with temperatures near nine degrees."}
  - {about: [play_music, update_playlist, next_song, play, music], text: "Playlists hold up to 500 songs, and shuffle plays them in a random order."}
  - {about: [restaurant_reservation, accept_reservations, cancel_reservation, confirm_reservation], text: "The restaurant holds reserved tables for fifteen minutes. Parties of eight pay a deposit."}
  - {about: [transfer, routing, direct_deposit], text: "Transfers between checking and savings accounts arrive on the same business day."}
  - {about: [alarm, timer], text: "Alarms ring even in silent mode, and a snoozed alarm sounds again after nine minutes."}
  - {about: [international_visa, vaccines], text: "Visitors who stay beyond 90 days need a visa, and some regions ask for proof of vaccination."}
  - {about: [calendar, calendar_update, schedule_meeting, meeting_schedule], text: "Meetings on a shared calendar show as busy to colleagues, and invitations go out automatically."}
paste_lines:
  - "2026-02-11T08:14:07Z INFO worker-$number finished batch in 41 ms"
  - "2026-02-11T08:14:09Z WARN pool exhausted, retrying connection $number"
  - "    at com.example.sync.Session.flush(Session.java:$number)"
  - "2026-02-11T08:14:12Z DEBUG cache miss key=$stem"
replies: ["That's done. Is there anything else?", "Here is what I found for you.", "I have made a note of it."]
full_stop: ". "
